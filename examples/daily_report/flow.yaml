flow:
  id: daily_report
  name: Report on the day's checks
  steps:
    - id: fetch
      tool: fetch_checks
      inputs: { source: "{{ input.source }}" }
    - id: summarise
      agent: summariser
      inputs_from: fetch.output
    - id: review
      agent: human_approver
      action: publish
      timeout: 8h
      inputs_from: summarise.output
    # It takes the approval's content, so the reviewer may edit the report.
    - id: notify
      tool: notify_team
      inputs: { report: "{{ review.output.content.report }}" }
