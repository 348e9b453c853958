# LiteLLM asks `factory serve` about each request and each reply: litellm --config litellm.yaml
model_list:
  - model_name: assistant
    litellm_params: {model: openai/my-model, api_base: os.environ/UPSTREAM_URL, api_key: os.environ/UPSTREAM_KEY}

guardrails:
  - guardrail_name: safety-factory
    litellm_params:
      guardrail: generic_guardrail_api
      api_base: os.environ/GUARDRAIL_URL       # such as http://127.0.0.1:8080
      mode: [pre_call, post_call]              # the call about a reply carries no system prompt
      default_on: true
      streaming_buffer_until_moderated: true   # or a stream's words go out before they are checked

general_settings:
  master_key: os.environ/GATEWAY_KEY
