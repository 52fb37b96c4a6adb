"""The Gymnasium environment, the four trainers and ONNX export. Importing this registers the environment."""

import gymnasium

ENV_ID = "CranXapp-v0"

gymnasium.register(
    ENV_ID, "cran_xapp.training.env:CranEnv", vector_entry_point="cran_xapp.training.env:CranVectorEnv"
)
