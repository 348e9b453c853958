model_list:
  - model_name: smol
    litellm_params: {model: hosted_vllm/smol, api_base: os.environ/BACKEND_URL, api_key: none}

guardrails:
  - guardrail_name: requests
    litellm_params:
      guardrail: litellm_content_filter
      mode: pre_call
      default_on: true
      blocked_words: [{keyword: parrot, action: BLOCK}]
  # These two run only for a request that names them.
  - guardrail_name: replies
    litellm_params:
      guardrail: litellm_content_filter
      mode: post_call
      blocked_words: [{keyword: marzipan, action: BLOCK}]
  - guardrail_name: remote
    litellm_params: {guardrail: generic_guardrail_api, mode: pre_call, api_base: os.environ/GUARDRAIL_URL}

general_settings:
  master_key: os.environ/GATEWAY_KEY
