// A sentence for each flag that a result can have.

export const FLAGS = {
  negation: "The text may deny the finding.",
  other_person: "The finding may be another person's, such as a relative's.",
  hypothetical: "The finding may be only feared, expected or to be watched for.",
  uncertain: "The finding may be only suspected.",
  historical: "The finding may lie in the past.",
  left_out: "The concept leaves out some of the text.",
  other_context: "The concept may not fit the text's context.",
  other_case: "It matches a symbol that is written in another case, which may mean something else.",
  opposite: "The text and the concept may differ in direction, side or number.",
  several_findings: "The text may hold several findings. Add a concept for each.",
  shared_name: "Several concepts have this name.",
  examples_disagree: "The text that it matches was coded to several concepts before.",
  examples_contradict_term: "Earlier coding disagrees with the ontology's own term.",
  overruled_example: "This text was once coded to another concept, which all other evidence contradicts.",
  abbreviation: "It matches an abbreviation, but is not written as one.",
  unclear_number: "A point or comma in the dose can be read in two ways.",
  ambiguous_abbreviation: "An abbreviation in the text has several senses.",
  broader_concept: "The text says something narrower than this concept.",
  code: "The text was read as a code.",
  tie: "Another concept scores the same.",
  unknown_characters: "The model does not know most of these characters.",
  truncated: "The text is so long that the model did not read its end.",
  no_current_llt: "The PT has no current LLT.",
  several_targets: "This name maps to several concepts. Accepting takes them all.",
  maps_to_value: "This name also maps to a value.",
  outside_restriction: "The text names a concept that is excluded from the answers.",
  not_a_concept: "The model wrote something that is no concept's name.",
  audited: "An audit doubts how this text was coded.",
  empty_text: "There is no text.",
};

// A flag may carry words after a colon, as "left_out:blood" does.
export function explain(flag) {
  const [name, words] = flag.split(/:(.*)/s), sentence = FLAGS[name] ?? `Flagged as ${name.replaceAll("_", " ")}.`;
  return words ? `${sentence.slice(0, -1)}: “${words}”.` : sentence;
}
