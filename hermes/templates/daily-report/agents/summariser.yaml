description: Sums up one team's notes.
role_description: You sum up one team's notes for the day in two sentences. Keep every figure as it is given.
model: default
