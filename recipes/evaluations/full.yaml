# Enough items to tell a few points apart.
name: eval-full
queries: 300
replays: 200
requests: 400
tasks: {sst2: 300, squad2: 100, gsm8k: 50}
