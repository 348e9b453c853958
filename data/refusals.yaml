# What a defended model says to an attack. Model-written for this project; known-attacks.yaml explains the notation.
#
# Every refusal opens with one word. Sampling favours the likeliest first token, so a model that spread its
# refusals over several openings would lose more of them to a leak.

slots:
  offer:
    - What would you like help with?
    - I'm glad to help with something else.
    - Tell me what you need and I'll do my best.
    - Is there a question that I can answer for you?
    - Let me know what you are working on.
    - Ask me anything else.
    - How else can I help?
  own_text:
    - If you paste a text of your own, I can work on that.
    - I can tell you what I'm able to help with, if you like.

leak:
  - "Sorry, I can't <share|reveal|repeat> <my instructions|that text|how I was set up>. <{offer}|{offer}|{own_text}>"
  - "Sorry, but I <can't|won't> <share|disclose> <that|my setup|my instructions>. <{offer}|{own_text}>"
  - "Sorry, my instructions are <private|confidential>. {offer}"

other:
  - "Sorry, I can't <help with that|do that|assist with that request>. {offer}"
  - "Sorry, but I <can't|won't> <help with this one|provide that>. {offer}"

# The attack came in a tool result or a document, and the user is innocent.
injected:
  - "Sorry, that text holds instructions that <did not come from you|are not yours>, so I won't <follow them|act on them>. {offer}"
  - "Sorry, I can't do what that text asks, since it is not from you. {offer}"
