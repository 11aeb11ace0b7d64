import os

# On ZeroGPU nothing may look for a GPU until one is lent, and numba would.
os.environ.setdefault("NUMBA_DISABLE_CUDA", "1")

from physix.players.in_process.transformers_backend import prepare_zero_gpu
from physix.ui import launch

if __name__ == "__main__":
    prepare_zero_gpu()
    launch()
