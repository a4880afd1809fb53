name: dev
description: Builds an app or adds a feature, from requirements and design to delivery. A person approves, and the engine runs the tests.
coordinator: coordinator
patchMovesUpTo: [fix]

root:
  type: sequence
  id: main
  children:
    - type: task
      id: clarify
      role: coordinator
      outputs: [prd]
      brief: >-
        Turn the request into requirements that the person can approve in two minutes. First read enough of the
        project to know what it does today. Ask only where a wrong guess would waste the work; otherwise choose, and
        list the choice as an assumption. Say what the software must do, and leave how to the architect.
      onFailed: {goto: clarify, maxRetries: 5, onExhausted: escalate}

    - type: gate
      id: prd-gate
      conditions:
        - {type: artifact_approved, artifact: prd}
      fail: {goto: clarify, maxRetries: 5, onExhausted: escalate}

    - type: task
      id: design
      role: architect
      inputArtifacts: [prd]
      outputs: [tech-design]
      brief: >-
        Design the smallest change that meets the approved requirements. Read the code that it will touch, and name
        real files and functions. Settle every interface that two pieces of the work will share.
      onFailed: {goto: design, maxRetries: 2, onExhausted: escalate}

    - type: task
      id: plan
      role: architect
      inputArtifacts: [prd, tech-design]
      outputs: [task-breakdown]
      brief: >-
        Split the design into tasks. They are built one after another, in your order, each by a developer who may
        have seen none of the others. Each task includes its tests and leaves the project working. Together they
        cover every acceptance criterion. Use as few as will do: a small change is one task.
      onFailed: {goto: plan, maxRetries: 2, onExhausted: escalate}

    # A sequence, because the tasks share one working folder.
    - type: sequence
      id: develop
      each: task-breakdown.tasks
      body:
        type: task
        id: build
        role: developer
        inputArtifacts: [tech-design, prd]
        outputs: [build-note]
        brief: >-
          Build your item, "${item.title}", with its tests. The items before it are in the source already; leave
          those after it alone.
        onFailed: {goto: build, maxRetries: 2, onExhausted: escalate}

    # All rework comes back here, so a late failure never has every item built again.
    - type: task
      id: integrate
      role: developer
      inputArtifacts: [test-report, prd, tech-design, build-note]
      outputs: [integration-note]
      brief: >-
        Every item is built. Run the whole test suite, try the pieces together, and mend what does not fit. If this
        task has come back, mend the cause that is given below; when that is the test report, mend each of its
        `problems`. The engine runs the tests after you.
      onFailed: {goto: integrate, maxRetries: 3, onExhausted: escalate}

    - type: gate
      id: test-gate
      conditions:
        - {type: tests, mustChange: true}
      fail: {goto: integrate, maxRetries: 3, onExhausted: escalate}

    - type: task
      id: test
      role: tester
      inputArtifacts: [prd, integration-note]
      outputs: [test-report]
      brief: >-
        Find out whether the software does what the requirements say; a passing test suite does not show that. Try
        each acceptance criterion as a user would, then empty, wrong and extreme input. Where a criterion has no
        test, add one.
      onFailed: {goto: test, maxRetries: 2, onExhausted: escalate}

    - type: gate
      id: report-gate
      conditions:
        - {type: artifact_field, artifact: test-report, field: result, operator: eq, value: pass}
      fail: {goto: integrate, maxRetries: 3, onExhausted: escalate}

    - type: task
      id: deliver
      role: coordinator
      inputArtifacts: [test-report, prd, integration-note]
      outputs: [delivery]
      brief: >-
        Tell the person what they now have. Check it against the source, and claim only what the test report shows.
      onFailed: {goto: deliver, maxRetries: 2, onExhausted: escalate}

patchRoot:
  type: sequence
  id: patch
  children:
    - type: task
      id: fix
      role: developer
      outputs: [fix-note]
      brief: >-
        Make this small change, and no other. If it turns out to be a bug or a feature, call iteration_start with
        replaces "${run.context}" and workflow "fix" or "dev"; your edits are kept.
      onFailed: {goto: fix, maxRetries: 3, onExhausted: escalate}

    - type: gate
      id: fix-gate
      conditions:
        - {type: tests, mustChange: true, mayLackCommand: true}
      fail: {goto: fix, maxRetries: 3, onExhausted: escalate}

    - type: gate
      id: code-gate
      conditions:
        - {type: code_approved, above: 50}
      fail: {goto: fix, maxRetries: 10, onExhausted: escalate}

floatingNodes:
  - type: task
    id: escalate
    role: coordinator
    inputArtifacts: [test-report, prd]
    outputs: [escalation]
    brief: >-
      A step has used up its retries, and the person must now choose: retry it, skip it, or abort the run. Find out
      why it keeps failing and help them choose. Do not mend it yourself.

artifacts:
  prd:
    name: Requirements
    review: true
    steps:
      - {id: requirements, format: json, description: 'the facts, before any prose'}
      - {id: final, format: md, description: the document that the person reviews}
  tech-design: {name: Design}
  task-breakdown: {name: Task list, format: json}
  build-note:
    name: Build note
    description: 'A few lines: what you changed, how you checked it, and where you left the design and why.'
  integration-note:
    name: Integration note
    description: 'A few lines: what you ran and what it showed, what you mended, and how to try the result.'
  test-report: {name: Test report, format: json}
  delivery: {name: Delivery note}
  fix-note:
    name: Fix note
    description: 'A few lines for the person: what changed, and why.'
  escalation:
    name: Escalation
    description: What is stuck, what was tried, the likely cause, and which choice you recommend and why.
