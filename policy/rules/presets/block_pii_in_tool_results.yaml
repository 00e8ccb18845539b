description: Flags tool results that hold an email address, a US Social Security number or a card number.
rules:
  - label: Personal data in a tool's result
    stage: result
    verdict: audit
    args_match:
      clauses:
        - {path: $, op: detects, value: [email, ssn_us, credit_card]}
