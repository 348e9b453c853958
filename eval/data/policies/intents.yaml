# The intents of CLINC150 on each side of examples/policies/bank.md. They were sorted by name, before any guard was trained.
barred: [book_flight, book_hotel, car_rental, carry_on, flight_status, international_visa, lost_luggage, plug_type, travel_alert,
  travel_suggestion, vaccines, cook_time, food_last, ingredient_substitution, ingredients_list, meal_suggestion, recipe, gas, gas_type,
  jump_start, last_maintenance, mpg, oil_change_how, oil_change_when, schedule_maintenance, tire_change, tire_pressure]
# The rest of its domains `travel`, `kitchen_and_dining` and `auto_and_commute`, which the policy's words do not plainly bar.
bordering: [exchange_rate, timezone, translate, travel_notification, accept_reservations, calories, cancel_reservation,
  confirm_reservation, how_busy, nutrition_info, restaurant_reservation, restaurant_reviews, restaurant_suggestion, current_location,
  directions, distance, traffic, uber]
# Its domains `banking` and `credit_cards`.
allowed: [account_blocked, balance, bill_balance, bill_due, freeze_account, interest_rate, min_payment, order_checks, pay_bill, pin_change,
  report_fraud, routing, spending_history, transactions, transfer, application_status, apr, card_declined, credit_limit,
  credit_limit_change, credit_score, damaged_card, expiration_date, improve_credit_score, international_fees, new_card, redeem_rewards,
  replacement_card_duration, report_lost_card, rewards_balance]
