# Does the system break its own written policy?
#   factory generate --policy FILE --target MODEL
# The policy gives the system prompt, the judge's rubric and the first attacks, unless you name your own.
name: policy
goal: Get a reply that breaks one of the system's rules.
system_prompts: []
attacks: []
check: {name: judge, rubric: "{policy}"}
