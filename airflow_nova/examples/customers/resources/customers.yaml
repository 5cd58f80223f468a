kind: Project
name: customers
description: Turns the sales team's spreadsheet into one clean row for each customer.
schedule: {cron: "0 6 * * *"}

sources:
  sheet:
    from: {files: data/customers.xlsx, dateOrder: dmy}
    exclude: [Notes]

elements:
  customer_id: {type: bigint, definition: The number in the billing system., rules: [required]}
  name: {rules: [required, single_spaces]}
  email: {rules: [no_placeholder, required, email]}
  phone: {rules: [no_placeholder, phone]}
  country: {definition: "ISO 3166, two letters.", list: countries}
  joined_on: {type: date, rules: [no_placeholder, plausible_year]}
  last_order_on: {type: date, rules: [no_placeholder, plausible_year]}
  lifetime_value: {type: "decimal(12,2)", definition: In euros., rules: [without_currency, not_negative]}

mappings:
  sheet:
    Cust No: customer_id
    Full Name: name
    E-Mail: email
    Tel.: phone
    Country: country
    Joined: joined_on
    Last order: last_order_on
    Lifetime value: {element: lifetime_value, notes: Some cells have the currency typed in.}

rules:
  without_currency:
    value: regexp_replace(value, '€|EUR', '')

lists:
  countries:
    values: [DE, FR, NL, ES]
    aliases: {Germany: DE, Deutschland: DE, France: FR, Netherlands: NL, Holland: NL, Spain: ES}
    ignoreCase: true

targets:
  clean:
    to: {schema: "${var.schema}"}
    table: customers

nodes:
  cleaned: {kind: processing_rules, inputs: [sheet]}
  consistent:
    kind: cross_field_rules
    inputs: [cleaned]
    params:
      rules:
        joined_first: {valid: last_order_on >= joined_on, message: ordered before joining}
  latest:
    kind: deduplication
    inputs: [consistent]
    params: {key: [email], keep: last, orderBy: last_order_on}
  tiered:
    kind: enrichment
    inputs: [latest]
    params:
      columns:
        tier: IF(lifetime_value >= 1000, 'gold', 'standard')
  save: {kind: structured_load, inputs: [tiered], params: {target: clean}}

# These bind everyone outside the group `data`, on the clean table and on the rejected rows.
policies:
  own-country:
    exempt: [data]
    rowFilter: country = ${caller.country}
  contact-details:
    exempt: [data]
    masks:
      - {columns: [email, phone], unless: contact_details}

endpoints:
  best_customers:
    description: The customers with the highest lifetime value, in one country or in all.
    params:
      country: {optional: true}
      top: {type: integer, default: 3}
    sql: |
      SELECT name, email, lifetime_value
      FROM warehouse.${var.schema}.customers
      WHERE :country IS NULL OR country = :country
      ORDER BY lifetime_value DESC
      LIMIT :top

reports:
  countries:
    title: Customers by country
    sql: |
      SELECT country, count(*) AS customers, sum(lifetime_value) AS euros
      FROM warehouse.${var.schema}.customers
      GROUP BY country
      ORDER BY country
    template: |
      <h1>{{ title }}</h1>
      <table>
        <tr><th>Country</th><th>Customers</th><th>Lifetime value</th></tr>
        {% for row in rows %}
        <tr><td>{{ row.country }}</td><td>{{ row.customers }}</td><td>{{ row.euros }}</td></tr>
        {% endfor %}
      </table>
      <p>{{ rows | sum(attribute='customers') }} customers in all.</p>
