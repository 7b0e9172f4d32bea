flow:
  id: refunds
  name: Refund open tickets
  version: "1.0"
  steps:
    - id: fetch
      agent: helpdesk
      action: list_open
      inputs: { queue: "{{ input.queue }}", limit: 50 }
    - id: assess
      agent: assessor
      for_each: fetch.output.tickets
      concurrency: 5
      inputs: { ticket: "{{ item }}" }
      retry: { max_retries: 2, delay: 1s }
    - id: total
      agent: accountant
      inputs: { cases: "{{ assess.output }}" }
    - id: review
      agent: human_approver
      when: total.output.amount > 100
      inputs_from: total.output.amount
      timeout: 3600
      on_timeout: cancel_pipeline
      next: pay
    - id: pay
      tool: refund
      inputs_from: total.output
  output: pay.output
