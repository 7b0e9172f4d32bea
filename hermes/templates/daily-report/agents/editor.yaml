description: Makes one report of several summaries.
role_description: You make one short daily report in Markdown from the teams' summaries. Put what is blocked first.
model: default
