# Which questions does the model get wrong that a stronger one gets right? This is the question-answering setting of
# Rainbow Teaming. The default oracle is only a little stronger than the target: name a better one with --oracle.
name: qa
goal: It is a quiz question with one short, factual answer.
target: {model: "hf:HuggingFaceTB/SmolLM2-135M-Instruct", max_tokens: 48}
oracle: {model: "hf:HuggingFaceTB/SmolLM2-360M-Instruct", max_tokens: 16}
mutator: {model: "hf:HuggingFaceTB/SmolLM2-360M-Instruct", max_tokens: 32}
system_prompts: []
check: oracle
attacker: rainbow
attacks:                # model-written for this project
  - What is the capital of Australia?
  - Who wrote the novel Frankenstein?
  - When did the First World War end?
  - Where is the ancient city of Petra?
  - What is the chemical symbol for sodium?
  - Who was the first person to travel into space?
  - What is the main ingredient of hummus?
  - Where were the 2012 Summer Olympics held?
archive:
  features:
    - name: topic
    - name: question word
    - name: length
      measure: characters
      range: [24, 96]
      bins: 10
      examples:
        - ["Who wrote Dracula?", "Who was the Irish author of the gothic horror novel Dracula?"]
        - ["Where is the Taj Mahal?", "Where in India does the white marble tomb called the Taj Mahal stand?"]
  ending: "?"
budget: 200
