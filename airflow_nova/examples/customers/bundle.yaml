bundle:
  name: customers-example
  ownerGroup: data

variables:
  schema:
    description: Where the clean table and the rejected rows go, so that targets do not share tables.

include: [resources/*.yaml]

targets:
  demo:
    mode: development
    variables: {schema: demo_crm}
  prod:
    mode: production
    runAs: pipeline-data
    variables: {schema: crm}
