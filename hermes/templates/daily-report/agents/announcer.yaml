description: Announces a report in one line.
role_description: You announce a daily report to a chat channel in one line that gives its most important fact.
model: default
