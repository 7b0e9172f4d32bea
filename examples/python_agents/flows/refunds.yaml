flow:
  id: refunds
  description: Refunds the late orders of one queue, once a person approves.
  steps:
    - id: fetch
      agent: helpdesk
      inputs: { queue: "{{ input.queue }}" }
    - id: assess
      agent: assessor
      for_each: fetch.output.tickets
      inputs: "{{ item }}"
    - id: review
      agent: human_approver
      action: refund
      inputs: { amount: "{{ assess.output | sum }}" }
    - id: pay
      agent: cashier
      inputs: "{{ review.output.content }}"
