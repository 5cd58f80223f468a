"""Every master. A new family is one module with a `build(bench) -> Built`, and one entry here."""

from airflow_nova.resources.masters import Master

MASTERS = {
    master.name: master
    for master in (
        Master(
            name="external_api",
            title="External API",
            description="Finds an API's records and how it pages, by fetching it.",
            example="Load the orders from https://api.example.com/v1/orders",
            connection_types=["rest-api"],
            extra="dlt",
        ),
        Master(
            name="web_scraper",
            title="Web Scraper",
            description="Finds the rows and fields of one site's pages, or of many organisations' sites.",
            example="Get the title and price of each book at https://books.example.com/",
            connection_types=["website"],
            extra="web",
        ),
        Master(
            name="news_feeds",
            title="News and Feeds",
            description="Finds the RSS or Atom feeds at the addresses given, and their items' fields.",
            example="Follow the news of https://example.com/",
            connection_types=["feed"],
            extra="web",
        ),
        Master(
            name="ai_enrichment",
            title="AI Enrichment",
            description="Defines facts that a model derives for each record of a source or a lake table.",
            example="For each of the firms, say whether its sector is retail, energy or software",
            extends_source=True,
        ),
        Master(
            name="knowledge_base",
            title="Knowledge Base",
            description="Finds documents in a connection's folders, and sets how they are cut for search.",
            example="Make the staff handbook searchable",
            connection_types=["s3", "folder", "sftp"],
            extra="knowledge",
        ),
    )
}
