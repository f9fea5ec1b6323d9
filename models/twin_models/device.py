"""Choosing where tensors live."""

import torch


def choose_device(name: str = "auto") -> torch.device:
    """Resolve `auto`, `cpu` or `cuda`. Asking for a GPU that is not there is an error, not a fallback."""
    if name not in ("auto", "cpu", "cuda"):
        raise ValueError(f"the device is auto, cpu or cuda, not {name!r}")
    if name == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise ValueError("torch finds no CUDA device here; choose the device cpu, or install a CUDA build of torch")
    return torch.device("cpu")
