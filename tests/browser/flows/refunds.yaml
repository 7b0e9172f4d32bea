# Pays back the tickets that deserve it, once a person agrees.
flow:
  id: refunds
  description: Assesses open tickets, and refunds those that qualify.
  input_schema: { properties: { queue: { type: string, default: billing } } }
  steps:
    - id: fetch
      agent: helpdesk
      inputs: { queue: "{{ input.queue }}" }
    - id: assess
      agent: assessor
      for_each: fetch.output.tickets
      concurrency: 3
      inputs: { ticket: "{{ item }}" }
    - id: fraud_check
      agent: screener
      inputs_from: fetch.output.tickets
      retry: { max_retries: 2, delay: 300ms }
    - id: total
      agent: accountant
      depends_on: fraud_check
      inputs: { cases: "{{ assess.output }}" }
    - id: review
      agent: human_approver
      action: refund
      when: total.output.amount > 100
      inputs_from: total.output
      next: pay
    - id: pay
      tool: refund
      inputs_from: total.output
  output: pay.output
