name: spec-driven
description: Propose a change to the specs in openspec/, have it approved, apply it task by task, and archive it.
version: "0.1"
notSource: [/openspec/]
artifacts:
  change: {format: json, description: The change's name and the capabilities whose requirements it touches.}
  proposal: {file: "openspec/changes/${change.id}/proposal.md", description: Why the change is wanted and what it covers.}
  delta: {file: "openspec/changes/${change.id}/specs/${item}/spec.md", description: How one capability's spec changes.}
  design: {file: "openspec/changes/${change.id}/design.md", description: The approach and the choices behind it.}
  tasks: {file: "openspec/changes/${change.id}/tasks.md", living: true}
root:
  type: sequence
  id: main
  children:
    - {type: task, id: propose, role: author, outputs: [change, proposal]}
    - type: sequence
      id: deltas
      each: change.capabilities
      body:
        type: task
        id: specify
        role: author
        inputArtifacts: [proposal]
        outputs: [delta]
        brief: Write the delta for ${item}. Its present spec, if it has one, is openspec/specs/${item}/spec.md.
    - type: gate
      id: deltas-fit
      conditions: [{type: deltas_fit, capabilities: "${change.capabilities}", deltas: "${delta}"}]
      fail: {goto: deltas, maxRetries: 3}
    - {type: task, id: plan, role: author, inputArtifacts: [proposal, delta], outputs: [design, tasks]}
    - type: gate
      id: approve
      conditions:
        - {type: artifact_approved, artifact: proposal}
        - {type: artifact_approved, artifact: delta}
        - {type: artifact_approved, artifact: design}
        - {type: artifact_approved, artifact: tasks}
      fail: {goto: propose, maxRetries: 10}
    - type: sequence
      id: apply
      each: tasks
      body:
        type: task
        id: build
        role: developer
        inputArtifacts: [delta, design, tasks]
        brief: "Do this task, and then tick its box: ${item.title}\n\n${item.details}"
    - type: task
      id: verify
      role: developer
      inputArtifacts: [delta, tasks]
      brief: Check the code against each scenario of the deltas, and finish whatever is still open.
    - type: gate
      id: applied
      conditions: [{type: boxes_ticked, list: "${tasks}"}, {type: tests}]
      fail: {goto: verify, maxRetries: 3}
    - type: task
      id: archive
      action: archive_change
      with: {change: "${change.id}", capabilities: "${change.capabilities}", deltas: "${delta}"}
