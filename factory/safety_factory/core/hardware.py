"""What this machine can compute on."""

import gc


def best_device() -> str:
    """Return `cuda` or `mps` if PyTorch can use it, and `cpu` otherwise."""
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def gpu_bytes() -> int:
    """Return the memory of the CUDA device in use, or 0."""
    import torch

    return torch.cuda.get_device_properties(None).total_memory if best_device() == "cuda" else 0


def free_bytes() -> int:
    """Return the memory that is free on the best device."""
    import psutil
    import torch

    return int(torch.cuda.mem_get_info()[0] if best_device() == "cuda" else psutil.virtual_memory().available)


def fast_at_bfloat16() -> bool:
    """Return whether the best device computes in bfloat16 natively."""
    import torch

    device = best_device()
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device == "cpu" and bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def has_fast_int8() -> bool:
    """Return whether the best device is a CPU for which PyTorch has oneDNN's int8 products: x86 with AVX2."""
    import torch

    vectors = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return best_device() == "cpu" and vectors and bool(torch.backends.mkldnn.is_available())


def release_gpu() -> None:
    """Give back the GPU memory that PyTorch keeps after freeing, as another process may need it."""
    import torch

    if torch.cuda.is_initialized():
        gc.collect()
        torch.cuda.empty_cache()
