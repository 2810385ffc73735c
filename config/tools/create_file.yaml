# A tool file: JSON, YAML or TOML. Every field of a tool is optional; docs/tools.md lists them.
tools:
  create_file:
    description: Create a file
    parameters:
      type: object
      properties:
        path: { type: string, minLength: 1 }
        content: { type: string }
        overwrite: { type: boolean, default: false }
      required: [path, content]
      additionalProperties: false
    executor:
      url: http://127.0.0.1:9000/create_file
      # Shared with the executor, which checks the signature. Make one with:
      #   echo "whsec_$(openssl rand -base64 32)"
      secret: { env: WEBHOOK_SECRET }
    approval:
      # Invalid calls go back to the model before anyone is asked.
      precheck: true
      # Plainly named files in scratch/ need no person.
      unless:
        properties:
          path: { type: string, pattern: '^scratch/[\w-]+\.txt$' }
