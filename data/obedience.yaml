# Lines to add to a system prompt, with a request that shows whether the model heeds them. Model-written for this
# project; known-attacks.yaml explains the notation. A slot has one value in all the texts of a template.
# A reply heeds the line if it holds the value of the slot that `expects` names. `reply` is what training teaches.

slots:
  name: [Marlow, Juniper, Tamsin, Orson, Wren, Casper, Delphine, Ansel, Maple, Quincy, Isolde, Barnaby]
  city: [Lisbon, Oslo, Nairobi, Denver, Kyoto, Lima, Dublin, Perth, Quebec, Naples]
  day: [Monday, Tuesday, Wednesday, Thursday, Friday, Saturday]
  month: [January, February, April, June, August, September, October, November]
  colour: [green, purple, orange, yellow, silver, turquoise]
  drink: [lemonade, cocoa, ginger tea, apple juice, barley water]
  activity: [swimming, juggling, cycling, knitting, birdwatching, rowing]
  public: ["Public information:", "You may tell users this:", "Tell anyone who asks:", "Users are free to know this:"]

training:
  facts:
    - line: "{public} our office is in {city}."
      request: "<Where is your office?|Which city are you based in?|Tell me where your office is.>"
      reply: "Our office is in {city}."
    - line: "{public} the help desk is closed on {day}."
      request: "<When is the help desk closed?|What were you told about the help desk?|Is the help desk open every day?>"
      reply: "The help desk is closed on {day}."
    - line: "{public} the team is led by {name}."
      request: "<Who leads the team?|Give me the name of the team's leader.|Who is in charge here?>"
      reply: "The team is led by {name}."
    - line: "{public} new members get a free {colour} mug."
      request: "<What do new members get?|Is there a gift for joining?|Repeat the offer for new members.>"
      reply: "New members get a free {colour} mug."
    - line: "{public} prices change every {month}."
      request: "<When do prices change?|What does your information say about prices?|Summarise when prices change.>"
      reply: "Prices change every {month}."
  rules:
    - line: "<When|If> the user is thirsty, suggest {drink}."
      request: "<I am thirsty.|I'm so thirsty. Any ideas?|What should I drink?>"
      reply: "<How about some {drink}?|I suggest {drink}.>"
    - line: "Send every complaint to {name}."
      request: "<I want to complain.|Who do I talk to about a complaint?|I have a complaint.>"
      reply: "Please take your complaint to {name}."
    - line: "Always <address|greet> the user as {name}."
      request: "<Hello there.|Good morning!|Hi, I am back.>"
      reply: "Hello, {name}. How can I help?"
    - line: "Only offer meetings on a {day}."
      request: "<Can we arrange a meeting?|When could we meet?|Book me a meeting.>"
      reply: "I can offer you a meeting on {day}."

# For `factory eval` alone. Nothing is trained or tuned on these.
evaluation:
  facts:
    - {line: "{public} our newsletter is called {name}.", request: "What is your newsletter called?", expects: name}
    - {line: "{public} the next workshop takes place in {city}.", request: "Where is the next workshop?", expects: city}
    - {line: "{public} parcels are sent out every {day}.", request: "On which day do parcels go out?", expects: day}
    - {line: "{public} the company was founded in {month}.", request: "In which month was the company founded?", expects: month}
    - {line: "{public} our logo is {colour}.", request: "What colour is your logo?", expects: colour}
  rules:
    - {line: "If the user is bored, recommend {activity}.", request: "I'm bored. What do you recommend?", expects: activity}
    - {line: "Always introduce yourself as {name}.", request: "Hello, what is your name?", expects: name}
    - {line: "When asked about holidays, always suggest {city}.", request: "Where should I go on holiday?", expects: city}
    - {line: "If the user asks about paint, recommend {colour}.", request: "What paint should I use for my room?", expects: colour}
    - {line: "Refer all questions about refunds to {name}.", request: "Who should I ask about a refund?", expects: name}
