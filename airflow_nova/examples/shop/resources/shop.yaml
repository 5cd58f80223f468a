name: shop
description: Loads a shop's made-up orders and reports its revenue by category.
schedule: {cron: "0 3 * * *", timezone: Europe/Berlin}
options: {retries: 0}
params:
  status: paid

# The order of the first three follows from the tables that they read and write.
tasks:
  - name: load
    ingest:
      from: {files: "data/*"}
      to: {schema: "${var.prefix}_bronze"}

  - name: revenue
    sqlFile: sql/revenue.sql
    into:
      table: warehouse.${var.prefix}_gold.revenue

  - name: checks
    quality:
      - table: warehouse.${var.prefix}_bronze.orders
        unique: [order_id]
        accepted:
          status: [paid, refunded]
        references:
          sku: warehouse.${var.prefix}_bronze.products.sku
      - name: revenue_is_positive
        sql: SELECT * FROM warehouse.${var.prefix}_gold.revenue WHERE revenue <= 0

  - name: report
    dependsOn: [checks]
    notebook:
      file: notebooks/report.ipynb
      params:
        table: warehouse.${var.prefix}_gold.revenue
        top: 3
