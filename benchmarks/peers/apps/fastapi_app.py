"""FastAPI as its tutorial has it: a pydantic body, a plain `def`, and uvicorn's defaults."""

from fastapi import FastAPI
from network import Network
from pydantic import BaseModel


class Current(BaseModel):
    split: str
    tdd_dl: float
    mec_fraction: float
    asleep: list[str]


class Snapshot(BaseModel):
    ru_load: list[float]
    connected: float
    current: Current


app = FastAPI()
network = Network()


@app.post("/decide")
def decide(snapshot: Snapshot):
    return network.decide([snapshot.model_dump()])[0]
