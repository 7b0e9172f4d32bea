flow:
  id: hello
  description: Greets someone by name.
  steps:
    - id: greet
      agent: greeter
      inputs: "Hello, {{ input.name | default('world') }}!"
  output: greet.output
