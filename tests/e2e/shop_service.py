"""An ordinary FastAPI service, which knows nothing of the gate."""

from datetime import date
from typing import Annotated, Literal

from fastapi import Body, Cookie, Depends, FastAPI, File, Form, Header, HTTPException, Query, UploadFile
from fastapi.security import APIKeyHeader
from pydantic import BaseModel, Field

KEY = "the-key-of-the-shop"


def authorised(key: Annotated[str, Depends(APIKeyHeader(name="X-Api-Key"))]):
    if key != KEY:
        raise HTTPException(403)


app = FastAPI(dependencies=[Depends(authorised)])


class Line(BaseModel):
    sku: str
    quantity: int = Field(gt=0)
    parts: list["Line"] = []


class Order(BaseModel):
    id: int
    lines: list[Line]
    due: date | None = None


orders: dict[str, Order] = {}


@app.put("/orders/{id}")
def put_order(id: str, order: Order):
    """Creates or replaces an order."""
    orders[id] = order
    return {"key": id, "order": order}


@app.get("/orders")
def list_orders(
    sku: Annotated[list[str] | None, Query()] = None,
    sort: Literal["asc", "desc"] = "asc",
    x_region: Annotated[str | None, Header()] = None,
    theme: Annotated[str | None, Cookie()] = None,
):
    return {"keys": sorted(orders), "sku": sku, "sort": sort, "region": x_region, "theme": theme}


@app.delete("/orders/{id}", status_code=204)
def delete_order(id: str):
    if orders.pop(id, None) is None:
        raise HTTPException(404, "no such order")


@app.delete("/orders/{id}/lines")
def delete_lines(id: str):
    orders[id].lines.clear()


@app.post("/sum")
def add_up(numbers: Annotated[list[int], Body()]):
    return sum(numbers)


@app.post("/subscribe")
def subscribe(email: Annotated[str, Form()], topics: Annotated[list[str], Form()]):
    return {"email": email, "topics": topics}


@app.post("/reviews")
def review(text: Annotated[str, Form()], photo: Annotated[UploadFile | None, File()] = None):
    return {"text": text, "has_photo": photo is not None}


@app.post("/photos")
def upload(photo: UploadFile):
    return photo.filename


@app.get("/busy")
def busy():
    raise HTTPException(429, "slow down", {"Retry-After": "12"})
