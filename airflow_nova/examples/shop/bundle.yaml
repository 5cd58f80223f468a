bundle:
  name: shop-example
  ownerGroup: data

variables:
  prefix:
    description: Starts the name of each schema, so that targets do not share tables.

include: [resources/*.yaml]
files: [sql/*.sql]

targets:
  demo:
    mode: development
    variables: {prefix: demo}
  prod:
    mode: production
    runAs: pipeline-data
    variables: {prefix: shop}
