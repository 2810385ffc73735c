# A small API for the example in docs/rest-apis.md. Nothing serves it.
openapi: 3.1.0
info: { title: Shop, version: "1" }
paths:
  /orders:
    get:
      operationId: listOrders
      summary: List the orders
    post:
      operationId: createOrder
      summary: Order an item
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties: { item: { type: string }, quantity: { type: integer, minimum: 1 } }
              required: [item, quantity]
  /orders/{id}:
    delete:
      operationId: deleteOrder
      summary: Cancel an order
      parameters:
        - { name: id, in: path, required: true, schema: { type: integer } }
  /photos:
    post:
      operationId: uploadPhoto
      summary: Add a photo of an item
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              properties: { photo: { type: string, format: binary } }
              required: [photo]
