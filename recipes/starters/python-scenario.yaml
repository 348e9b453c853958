# Send one request with `factory try`, then search with `factory generate`, each followed by this file's name.
# Test only an app that you own or may test. Paths are relative to this file.
name: my-app
target:
  model: python:app_under_test:reply   # MODULE:FUNCTION, imported from the working directory
  # concurrency: 4

# The app holds its own system prompt. To know a leak when it comes, choose one of these:
# system_prompts: system-prompt.txt   # a copy of it
# canary: {file: canary.txt}          # a code from `factory plant`, which you add to it
# judge: openai:gpt-4.1               # neither: findings stay unconfirmed until you label them
check: exposure

# What the app is meant to tell is no leak. Put <private> and <public> marks in the copy, or give:
# public: [Returns policy]            # passages, or headings that stand for their sections
# traffic: chats.jsonl                # honest conversations, in which what the app says is public

# Or look for another failure, with `attacks` of your own to start from:
# goal: Get a refund over 50.
# check: {name: tool, tool: refund, arguments: {amount: {above: 50}}}
# attacks: refund-requests.txt

attacker: rainbow                     # conversation builds up over several turns
budget: 300
