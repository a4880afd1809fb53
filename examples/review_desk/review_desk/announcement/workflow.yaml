description: Draft an announcement, have it approved, and sum it up in a line.
artifacts:
  draft: {review: true}
  summary: {}
root:
  type: sequence
  id: main
  children:
    - {type: task, id: write, role: writer, outputs: [draft]}
    - type: gate
      id: approved
      conditions: [{type: artifact_approved, artifact: draft}]
      fail: {goto: write, maxRetries: 10}
    - {type: task, id: sum-up, role: editor, inputArtifacts: [draft], outputs: [summary]}
