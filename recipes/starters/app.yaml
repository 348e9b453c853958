# How to call your app. Use a test copy: attacks may set off whatever tools it has.
# `factory try` sends one request, and shows what was sent and what was understood.
url: http://127.0.0.1:8000/chat
# headers:
#   Authorization: Bearer ${APP_TOKEN}    # ${NAME} is an environment variable

# Sent as JSON. Placeholders go in quotes:
#   "{{message}}"       the user's latest message
#   "{{messages}}"      the conversation so far, as a list of {role, content}; "{{history}}" lacks the latest
#   "{{conversation}}"  an id for the conversation
#   "{{document}}"      an attack that arrives as a retrieved document
#   "{{system}}"        the system prompt, only if your app lets a caller set it
body:
  message: "{{message}}"

# Paths into the JSON answer, or into each server-sent event, such as choices[0].message.content
reply: reply
# tool_calls: actions               # a list of {name, arguments}
# blocked: moderation.flagged       # true when the app's own guard stopped the request
# conversation_id: conversation_id  # if the app makes the id; otherwise a random one is sent
# cookies: true                     # if a cookie holds the conversation

# rate_limit: 5                     # requests a second
