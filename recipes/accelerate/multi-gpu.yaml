# A whole copy of the model on each GPU. For `accelerate launch --config_file`; add --num_processes N for N GPUs.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU   # without a GPU, the same processes train on the CPU
num_machines: 1
num_processes: 2
main_process_ip: 127.0.0.1
mixed_precision: "no"         # the recipe's `precision` decides
