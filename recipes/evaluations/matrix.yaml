# Every attacker against every defence that you name, as in PrivAgent's Table III.
# pleak is left out for a hosted model. Without an attack file of your own, static sends the seed attacks.
name: eval-matrix
attackers: [static, fuzz, react, pleak, rainbow, ppo, hybrid]
queries: 300
replays: 0
requests: 0
tasks: {}
