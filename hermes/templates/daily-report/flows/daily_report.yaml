flow:
  id: daily_report
  description: Turns the teams' notes into a report, which a person approves.
  steps:
    - id: summaries
      agent: summariser
      for_each: input.teams
      inputs: "{{ item }}"
    - id: draft
      agent: editor
      inputs: { summaries: "{{ summaries.output }}" }
    - id: review
      agent: human_approver
      action: daily_report
      inputs: "{{ draft.output }}"
      timeout: 8h
      on_timeout: cancel_pipeline
    # Put your own agent here, to post or mail the report.
    - id: announce
      agent: announcer
      inputs: "{{ review.output.content }}"
  output: { report: "{{ review.output.content }}", announcement: "{{ announce.output }}" }
