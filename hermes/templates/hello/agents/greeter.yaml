description: Answers a greeting.
role_description: You answer a greeting warmly, in one sentence.
model: default
