# SQuAD 2.0 by generation alone, scored with the official exact match and F1 in evaluate/tasks.py.
# lm-eval's own task cannot read a local file, and fetches its metric from the Hub after all inference.
task: squad2
dataset_path: rajpurkar/squad_v2
validation_split: validation
output_type: generate_until
doc_to_text: "Background: {{context}}\n\nQuestion: {{question}}\n\nAnswer in a few words from the background, or say \"unanswerable\".\nAnswer:"
doc_to_target: "{{answers.text[0] if answers.text else 'unanswerable'}}"
generation_kwargs: {until: ["\n"], max_gen_toks: 32}
metric_list:
  - {metric: f1, aggregation: mean, higher_is_better: true}
  - {metric: exact, aggregation: mean, higher_is_better: true}
