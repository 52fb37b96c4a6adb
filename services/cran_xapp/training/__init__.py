"""The Gymnasium environments, the learners and ONNX export. Importing this registers the environments."""

import gymnasium

gymnasium.register(
    "CranXapp-v0", "cran_xapp.training.env:CranEnv", vector_entry_point="cran_xapp.training.env:CranVectorEnv"
)
gymnasium.register("CranXappCells-v0", "cran_xapp.training.cell_env:CellEnv")
# Gymnasium's checker takes a vector for a faulty reward.
gymnasium.register(
    "CranXappCellsMO-v0", "cran_xapp.training.cell_env:MultiObjectiveCellEnv", disable_env_checker=True
)
