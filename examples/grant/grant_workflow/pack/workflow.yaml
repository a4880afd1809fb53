name: grant
description: Read a funder's call, cost the project, and write an application that keeps to the call's limits.
artifacts:
  terms: {format: json, review: true, description: What the funder asks for and allows.}
  budget: {format: json, description: What the project needs to buy.}
  totals: {format: json, description: The budget's total and how far it is over the ceiling.}
  application: {review: true, description: The text that goes to the funder.}
root:
  type: sequence
  id: main
  children:
    - {type: task, id: read-call, role: researcher, outputs: [terms]}
    - type: gate
      id: terms-approved
      conditions: [{type: artifact_approved, artifact: terms}]
      fail: {goto: read-call, maxRetries: 3}
    - type: task
      id: cost
      role: treasurer
      inputArtifacts: [terms]
      outputs: [budget]
      brief: Keep the total at or under ${terms.ceiling}.
    - type: task
      id: add-up
      action: add_up_costs
      with: {costs: "${budget.costs}", ceiling: "${terms.ceiling}"}
      outputs: [totals]
    - type: gate
      id: affordable
      conditions: [{type: artifact_field, artifact: totals, field: excess, operator: lte, value: 0}]
      fail: {goto: cost, maxRetries: 3}
    - type: task
      id: write
      role: writer
      inputArtifacts: [terms, budget, totals]
      outputs: [application]
      brief: Ask ${terms.funder} for ${totals.total}, in at most ${terms.wordLimit} words.
    - type: gate
      id: short-enough
      conditions: [{type: word_limit, text: "${application}", most: "${terms.wordLimit}"}]
      fail: {goto: write, maxRetries: 5}
    - type: gate
      id: application-approved
      conditions: [{type: artifact_approved, artifact: application}]
      fail: {goto: write, maxRetries: 5}
