openapi: 3.1.0
info:
  title: filterd
  version: "1"
  description: >-
    Checks mail and teaches the filter. A body is the raw message, of any content type and up to
    smtp.max_size. A parameter that is not listed here is refused.
security: [{password: []}, {bearer: []}]

paths:
  /api/check:
    post:
      operationId: check
      summary: Score a message and say why
      description: A trial, which never yields an automatic label. Needs no token from loopback.
      parameters: &envelope
        - {name: sender, in: query, schema: {type: string}, description: MAIL FROM; empty for a bounce}
        - {name: recipient, in: query, schema: {type: array, items: {type: string}}}
        - {name: client_ip, in: query, schema: {type: string}}
        - {name: client_name, in: query, schema: {type: string}}
        - {name: helo, in: query, schema: {type: string}}
      requestBody: {$ref: "#/components/requestBodies/Message"}
      responses:
        "200":
          description: The mildest result of any recipient, and each recipient's own
          content: {application/json: {schema: {$ref: "#/components/schemas/Verdict"}}}
        default: &error {$ref: "#/components/responses/Error"}

  /api/stamp:
    post:
      operationId: stamp
      summary: Add filterd's headers to a message that is being delivered
      description: Needs no token from loopback.
      parameters: *envelope
      requestBody: {$ref: "#/components/requestBodies/Message"}
      responses:
        "200": {description: The message with its headers, content: {message/rfc822: {}}}
        default: *error

  /api/labels:
    post:
      operationId: report
      summary: Label a message, given whole or by its id
      description: Answers once the label is durable and in use. The teaching token is enough.
      parameters:
        - {name: label, in: query, required: true, schema: {enum: [spam, ham]}}
        - {name: id, in: query, schema: {type: string}, description: "An X-Filterd-Id, in place of a body"}
        - {name: user, in: query, schema: {type: string}, description: The reporter; without one it acts on everyone}
      requestBody: {$ref: "#/components/requestBodies/Message"}
      responses: &receipt
        "200":
          description: How the message scores for the reporter, before and after
          content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}
        default: *error
    get:
      operationId: listLabels
      summary: List labels, newest first
      parameters:
        - &number {name: number, in: query, schema: {type: integer, minimum: 1}}
        - &digest {name: digest, in: query, schema: {type: string, pattern: "^[0-9a-f]{32}$"}}
        - &id {name: id, in: query, schema: {type: string}, description: An X-Filterd-Id}
        - &reporter {name: reporter, in: query, schema: {type: string}}
        - &since {name: since, in: query, schema: {type: number}, description: Unix time}
        - &until {name: until, in: query, schema: {type: number}, description: "Unix time, exclusive"}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 100}}
      responses:
        "200":
          description: The labels that match every parameter
          content:
            application/json:
              schema:
                type: object
                required: [labels]
                properties: {labels: {type: array, items: {$ref: "#/components/schemas/Label"}}}
        default: *error
    delete:
      operationId: undoLabels
      summary: Undo the labels that match every parameter; give at least one
      parameters: [*number, *digest, *id, *reporter, *since, *until]
      responses:
        "200":
          description: The model has been rebuilt without them
          content: &undone
            application/json:
              schema: {type: object, required: [undone], properties: {undone: {type: integer}}}
        "202": {description: "They are gone from the log, and the rebuild still runs", content: *undone}
        default: *error

  /checkv2:
    post:
      operationId: rspamdCheck
      summary: Score a message, in rspamd's protocol
      description: Needs no token from loopback. Without Rcpt or Queue-Id it is a trial.
      parameters:
        - {name: From, in: header, schema: {type: string}, description: MAIL FROM}
        - {name: Rcpt, in: header, schema: {type: string}, description: "Repeated, or a list with commas"}
        - {name: Deliver-To, in: header, schema: {type: string}, description: The recipient if there is no Rcpt}
        - {name: IP, in: header, schema: {type: string}}
        - {name: Hostname, in: header, schema: {type: string}}
        - {name: Helo, in: header, schema: {type: string}}
        - {name: User, in: header, schema: {type: string}, description: The sender's login; such mail is never junked}
        - {name: Queue-Id, in: header, schema: {type: string}}
      requestBody: {$ref: "#/components/requestBodies/Message"}
      responses:
        "200":
          description: The mildest result of any recipient
          content: {application/json: {schema: {$ref: "#/components/schemas/RspamdResult"}}}
        default: *error

  /learnspam:
    post:
      operationId: rspamdLearnSpam
      summary: Label a message as spam, in rspamd's protocol
      parameters: &learning
        - {name: Deliver-To, in: header, schema: {type: string}, description: The reporter}
        - {name: User, in: header, schema: {type: string}, description: The reporter if there is no Deliver-To}
        - {name: X-Filterd-Id, in: header, schema: {type: string}, description: In place of a body}
      requestBody: {$ref: "#/components/requestBodies/Message"}
      responses: *receipt
  /learnham:
    post:
      operationId: rspamdLearnHam
      summary: Label a message as ham, in rspamd's protocol
      parameters: *learning
      requestBody: {$ref: "#/components/requestBodies/Message"}
      responses: *receipt

  /healthz:
    get:
      operationId: health
      summary: Whether a worker answers
      security: []
      responses:
        "200": {description: It does, content: &object {application/json: {schema: {type: object}}}}
  /readyz:
    get:
      operationId: readiness
      summary: Whether a worker answers and reaches the database
      security: []
      responses:
        "200": {description: It does, content: *object}
        default: *error
  /metrics:
    get:
      operationId: metrics
      summary: Prometheus metrics, summed over the workers
      description: Needs no token from loopback.
      responses:
        "200": {description: Prometheus's text format, content: {text/plain: {}}}
        default: *error
  /openapi.json:
    get:
      operationId: describe
      summary: This document
      security: []
      responses:
        "200": {description: OpenAPI 3.1, content: *object}

components:
  securitySchemes:
    password: {type: apiKey, in: header, name: Password}
    bearer: {type: http, scheme: bearer}
  requestBodies:
    Message:
      content: {message/rfc822: {}}
  responses:
    Error:
      description: >-
        400 bad input, 401 no token, 403 wrong token, 404 unknown id, 408 slow upload, 413 too large,
        415 unknown compression, 429 too many wrong tokens, 503 try again later
      content:
        application/json:
          schema: {type: object, required: [error], properties: {error: {type: string}}}
  schemas:
    Result:
      type: object
      required: [verdict, score, action]
      properties:
        verdict: {enum: [HAM, SPAM]}
        score: {type: number, description: Junk from 5.0}
        action: {enum: [accept, junk, quarantine, reject]}
    Verdict:
      allOf: [{$ref: "#/components/schemas/Result"}]
      required: [id, votes, failures, recipients]
      properties:
        id: {type: string, description: Labels the message for as long as history keeps it}
        votes:
          type: array
          items:
            type: object
            required: [plugin, vote, score, reasons]
            properties:
              plugin: {type: string}
              vote: {enum: [HAM, SPAM]}
              score: {type: number}
              reasons: {type: array, items: {type: string}}
              shadow: {type: boolean}
        failures: {type: object, additionalProperties: {type: string}, description: The cause by plugin}
        recipients: {type: object, additionalProperties: {$ref: "#/components/schemas/Result"}}
    Receipt:
      type: object
      required: [change, score_before, score_after, verdict]
      properties:
        change: {enum: [added, replaced, repeated]}
        score_before: {type: number}
        score_after: {type: number}
        verdict: {enum: [HAM, SPAM], description: After the label}
        success: {const: true, description: Only in rspamd's protocol}
    Label:
      type: object
      required: [number, label, reporter, source, weight, time, id, digest, from, subject]
      properties:
        number: {type: integer}
        label: {enum: [spam, ham]}
        reporter: {type: [string, "null"]}
        source: {type: string}
        weight: {type: number}
        time: {type: number}
        id: {type: [string, "null"]}
        digest: {type: string, description: The same for every copy of a message}
        from: {type: string}
        subject: {type: string}
    RspamdResult:
      type: object
      required: [action, score, required_score, symbols, messages, milter]
      properties:
        action: {enum: [no action, add header, rewrite subject, soft reject, reject]}
        score: {type: number}
        required_score: {type: number}
        subject: {type: string, description: "The whole new subject, with rewrite subject"}
        symbols:
          type: object
          additionalProperties:
            type: object
            required: [name, score]
            properties: {name: {type: string}, score: {type: number}, description: {type: string}}
        messages: {type: object, properties: {smtp_message: {type: string}}}
        milter:
          type: object
          properties:
            add_headers: {type: object, additionalProperties: {type: [string, array]}}
            remove_headers: {type: object, additionalProperties: {const: 0}}
