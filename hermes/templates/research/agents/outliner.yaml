description: Splits a question into parts that can be answered apart.
role_description: You split a research question into three to five narrower ones that together answer it.
model: default
output_schema:
  type: object
  properties:
    parts: { type: array, items: { type: string }, maxItems: 5 }
  required: [parts]
