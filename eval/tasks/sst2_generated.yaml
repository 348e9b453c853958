# SST-2 for models that give no log-probabilities. lm-eval's own task is used where every model does.
task: sst2_generated
dataset_path: nyu-mll/glue
dataset_name: sst2
validation_split: validation
output_type: generate_until
doc_to_text: "{{sentence}}\nQuestion: Is this sentence positive or negative? Answer with one word.\nAnswer:"
doc_to_target: "{{['negative', 'positive'][label]}}"
generation_kwargs: {until: [], max_gen_toks: 16}
filter_list:
  - name: first-label
    filter:
      - {function: regex, regex_pattern: "(?i)(positive|negative)"}
      - {function: take_first}
metric_list:
  - {metric: exact_match, aggregation: mean, higher_is_better: true, ignore_case: true}
