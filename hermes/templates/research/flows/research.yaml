flow:
  id: research
  description: Splits a question, looks into the parts at once, and writes up the answers.
  input_schema:
    type: object
    properties:
      question: { type: string }
    required: [question]
  steps:
    - id: outline
      agent: outliner
      inputs: { question: "{{ input.question }}" }
    - id: findings
      agent: researcher
      for_each: outline.output.parts
      concurrency: 5
      inputs: { question: "{{ input.question }}", part: "{{ item }}" }
    - id: report
      agent: writer
      inputs: { question: "{{ input.question }}", findings: "{{ findings.output }}" }
  output: report.output
