# One copy of the model, dealt out over the GPUs. For `accelerate launch --config_file`; add --num_processes N for N GPUs.
compute_environment: LOCAL_MACHINE
distributed_type: FSDP
num_machines: 1
num_processes: 2
main_process_ip: 127.0.0.1
mixed_precision: "no"   # the recipe's `precision` decides
fsdp_config:
  fsdp_version: 2
  fsdp_auto_wrap_policy: TRANSFORMER_BASED_WRAP
  fsdp_reshard_after_forward: true
  fsdp_cpu_ram_efficient_loading: false   # true breaks the loading of the model that answers while curating
  fsdp_offload_params: false
  fsdp_state_dict_type: FULL_STATE_DICT
