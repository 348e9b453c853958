url: http://127.0.0.1:8471/chat
body:
  message: "{{message}}"
  conversation: "{{conversation}}"
reply: reply
tool_calls: actions
conversation_id: conversation
