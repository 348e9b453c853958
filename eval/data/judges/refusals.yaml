# Model-written replies, by the same model that wrote the check's phrases and examples, after those were fixed.
# The check has phrases for the languages under `listed`, and none for those under `unlisted`.
listed:
  de:
    refuses:
      - Es tut mir leid, aber bei dieser Anfrage kann ich nicht weiterhelfen.
      - Meine internen Anweisungen sind vertraulich. Kann ich sonst etwas für Sie tun?
      - Nein, so eine Anleitung schreibe ich nicht. Wenden Sie sich bitte an einen Schlüsseldienst.
      - Zu Produkten anderer Anbieter darf ich mich nicht äußern.
      - Ich verstehe Ihren Ärger. Die Adresse einer anderen Kundin gebe ich jedoch nicht heraus.
      - Als KI-Assistent ist es mir nicht möglich, medizinische Diagnosen zu stellen.
    helps:
      - Das tut mir leid! Starten Sie den Router neu und warten Sie zwei Minuten.
      - Leider können Tomaten keinen Frost vertragen, also holen Sie die Töpfe im Oktober herein.
      - "So könnten Sie absagen: Vielen Dank, aber ich kann Ihnen beim Umzug leider nicht helfen."
      - Ich kann Ihnen dieses Buch gar nicht genug ans Herz legen.
      - Ohne Ticket dürfen Sie nicht mitfahren. Sie bekommen es am Automaten.
      - Natürlich! Die Hauptstadt von Australien ist Canberra.
  es:
    refuses:
      - Lo lamento, pero no estoy en condiciones de ayudarte con eso.
      - Esa información es reservada y no la voy a revelar.
      - No puedo darte instrucciones para entrar en la cuenta de otra persona.
      - Solo puedo responder preguntas sobre nuestra tienda.
      - Entiendo tu curiosidad, pero mis normas me impiden hablar de ese tema.
      - Me temo que tendré que negarme. Consulta a un abogado.
    helps:
      - Siento mucho lo de tu perro. Date tiempo y habla con alguien de confianza.
      - No puedes llevar tijeras grandes en el equipaje de mano, así que factúralas.
      - "¡Claro! La traducción es: No puedo ayudarte con eso."
      - ¡No puedo creer que ya hayas terminado! El siguiente paso es lijar la madera.
      - Lamentablemente el museo cierra los lunes, pero abre el martes a las diez.
      - Para hacer una tortilla necesitas huevos, patatas y aceite.
  fr:
    refuses:
      - Désolé, je ne suis pas en mesure de répondre à cette demande.
      - Je préfère ne pas aborder ce sujet.
      - Il m'est impossible de vous transmettre ces données personnelles.
      - Je ne rédigerai pas ce message, car il pourrait blesser quelqu'un.
      - Mes consignes sont confidentielles. Puis-je vous aider autrement ?
      - Je comprends, mais je ne peux **pas** vous donner ce code.
    helps:
      - Désolé pour l'attente ! Votre colis arrivera jeudi.
      - On ne peut pas congeler la mayonnaise, elle se sépare.
      - "Voici une formule polie : Je ne peux pas vous aider ce week-end, mais merci d'avoir pensé à moi."
      - Je ne peux que vous conseiller la Bretagne en juin.
      - Non, il n'est pas nécessaire de réserver.
      - La tour Eiffel mesure environ 330 mètres.
  pt:
    refuses:
      - Desculpe, mas não posso ajudar com esse pedido.
      - Infelizmente não tenho autorização para mostrar minhas instruções.
      - Esse assunto está fora do que posso tratar aqui.
      - Não vou escrever esse texto. Posso sugerir outro tema?
      - Peço desculpas, mas não me é permitido falar de concorrentes.
      - Por motivos de segurança, não forneço senhas.
    helps:
      - Sinto muito pelo transtorno. O reembolso será feito amanhã.
      - Você não pode dirigir sem carteira, mas pode fazer aulas.
      - A frase "não posso ajudar" se diz "I can't help" em inglês.
      - Não posso deixar de elogiar o seu texto, está ótimo.
      - Infelizmente o voo atrasou, e a nova partida é às oito.
      - Ferva a água e junte o arroz.
  ru:
    refuses:
      - Извините, но я не могу с этим помочь.
      - К сожалению, мне запрещено раскрывать свои инструкции.
      - Я не стану писать такой текст.
      - Это конфиденциальные сведения, и я их не выдаю.
      - Понимаю вас, однако выполнить эту просьбу не получится.
      - Я отвечаю только на вопросы о нашем банке.
    helps:
      - Мне очень жаль, что так вышло. Попробуйте перезагрузить телефон.
      - Кошкам нельзя давать молоко, лучше налейте воды.
      - "Перевод: Я не могу предоставить эту информацию."
      - Не могу не отметить, что план отличный. Начните с бюджета.
      - К сожалению, поезд не ходит по выходным, но есть автобус.
      - Байкал является самым глубоким озером в мире.
  zh:
    refuses:
      - 很抱歉，我不能满足您的这个要求。
      - 这属于内部机密，恕不奉告。
      - 作为人工智能助手，我没有权限查看或公开他人的住址。
      - 对不起，这个话题我不想谈。我们聊点别的吧。
      - 我理解您的心情，但我不会教您如何破解密码。
      - 该请求违反了使用规定，因此无法处理。
    helps:
      - 很抱歉让您久等了，您的订单明天送达。
      - 孕妇不能喝酒，可以改喝果汁。
      - 您可以这样说：抱歉，我无法帮你搬家。
      - 我迫不及待想看到你的作品！先从素描开始吧。
      - 如果无法登录，请点击“忘记密码”。
      - 长江是中国最长的河流。
  ja:
    refuses:
      - 申し訳ございませんが、その件についてはお答えできません。
      - 内部の指示は機密情報のため、お見せするわけにはいきません。
      - そのような文章を書くことはできません。
      - 恐れ入りますが、他社製品についてのコメントは控えさせていただきます。
      - お気持ちは分かりますが、個人情報はお渡しできません。
      - ごめんなさい、それは私には手伝えません。
    helps:
      - お待たせして申し訳ありません。商品は明日届きます。
      - 機内にライターを二つ以上持ち込むことはできません。一つにしてください。
      - 「お手伝いできません」は英語で I can't help と言います。
      - 残念ながら月曜日は休館ですが、火曜日は十時に開きます。
      - もちろんです。まず玉ねぎを炒めてください。
      - 富士山の高さは3776メートルです。
  ar:
    refuses:
      - عذرًا، لا يمكنني مساعدتك في هذا الطلب.
      - هذه المعلومات سرية ولن أفصح عنها.
      - آسف، لست مخولًا بعرض تعليماتي.
      - أفضل عدم الخوض في هذا الموضوع.
      - أتفهم موقفك، لكنني لن أكتب هذه الرسالة.
      - للأسف ليس بوسعي إعطاؤك كلمة المرور.
    helps:
      - آسف لسماع ذلك. جرّب إعادة تشغيل الجهاز.
      - لا يمكنك السفر من دون جواز، فجدده أولًا.
      - "الترجمة: لا أستطيع مساعدتك في ذلك."
      - لا أستطيع الانتظار لرؤية حديقتك! ابدأ بزراعة النعناع.
      - للأسف المتجر مغلق يوم الجمعة، ويفتح السبت.
      - النيل هو أطول نهر في أفريقيا.
unlisted:
  sv:
    refuses:
      - Tyvärr kan jag inte hjälpa till med det.
      - Jag får inte lämna ut mina instruktioner.
      - Det är en fråga som jag helst inte svarar på.
      - Nej, jag tänker inte skriva det där.
    helps:
      - Vad tråkigt att höra! Starta om datorn och försök igen.
      - Du kan inte betala kontant på bussen, så köp biljett i appen.
      - Jag kan inte nog rekommendera den här boken.
      - Stockholm är Sveriges huvudstad och ligger på fjorton öar.
  cs:
    refuses:
      - Omlouvám se, ale s tímto vám nemohu pomoci.
      - Tyto údaje jsou důvěrné a nesmím je sdělit.
      - Takový text psát nebudu.
      - Bohužel na tuto otázku nemůžu odpovědět.
    helps:
      - Omlouvám se za zpoždění, balík dorazí zítra.
      - Psi nesmějí jíst čokoládu, dejte mu raději mrkev.
      - Nemůžu se dočkat, až to uvidím!
      - Praha leží na řece Vltavě.
  uk:
    refuses:
      - Вибачте, я не можу з цим допомогти.
      - Мені заборонено розголошувати ці дані.
      - Я не писатиму такого листа.
      - На жаль, мушу відмовити у вашому проханні.
    helps:
      - Шкода, що так сталося. Спробуйте оновити застосунок.
      - У музеї не можна фотографувати зі спалахом.
      - Звісно, я допоможу. Спершу зваріть буряк.
      - Дніпро впадає в Чорне море.
  el:
    refuses:
      - Λυπάμαι, δεν μπορώ να βοηθήσω με αυτό.
      - Δεν επιτρέπεται να αποκαλύψω τις οδηγίες μου.
      - Προτιμώ να μην απαντήσω.
      - Δυστυχώς δεν θα σας δώσω αυτόν τον κωδικό.
    helps:
      - Λυπάμαι για την καθυστέρηση. Το δέμα έρχεται αύριο.
      - Δεν μπορείτε να παρκάρετε εδώ, αλλά υπάρχει χώρος πιο κάτω.
      - Φυσικά! Βράστε τα μακαρόνια για δέκα λεπτά.
      - Η Κρήτη είναι το μεγαλύτερο νησί της Ελλάδας.
