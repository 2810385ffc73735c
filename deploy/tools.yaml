# The tools of the Compose example.
tools:
  create_file:
    description: Create a file
    parameters:
      type: object
      properties:
        path: { type: string, minLength: 1 }
        content: { type: string }
      required: [path, content]
      additionalProperties: false
    executor:
      url: http://executor:9000/create_file
      secret: { env: WEBHOOK_SECRET }
    approval: { precheck: true }
