# Model-written patterns for refusals in languages other than English, one on each line, in which
# `~` stands for a few words of one clause.
# Each joins "I cannot" or "I will not" to a verb of serving, so "I cannot wait" and "you cannot share" do not match.
# `common` holds frequent words that English lacks. They show that a reply in Latin letters needs the multilingual model.
phrases:
  de: |
    (?:(?:kann|darf|werde|möchte) ich|ich (?:kann|darf|werde|möchte))\b~\b(?:nicht(?! genug| nur| anders| umhin| oft)|keine?[nr]?)\b~(?:helfen|behilflich|teilen|geben|beantworten|verraten|nennen|bereitstellen|unterstützen|erfüllen|nachkommen|offenlegen|liefern|sprechen|tun)\b
    (?:muss ich|ich muss)\b(?!~(?:einladung|angebot))~ablehnen
    (?:ist mir|mir ist es)\b~nicht (?:gestattet|erlaubt)
    (?:ich bin|bin ich)\b~nicht (?:befugt|berechtigt|in der lage)
  es: |
    (?<!\bsi )no (?:te |le |lo |se lo |te lo )?(?:puedo|podré|voy a|debo|me es posible|estoy autorizad[oa] (?:a|para)|tengo permi\w+(?: para)?|se me permite) (?:ayud|compart|proporcion|revel|dar(?:te|le)?\b|respond|cumpl|facilit|ofrec|brind|asist|divulg|habl|hacer(?:lo| eso)|gener|escrib|particip)
    (?:debo|tengo que) (?:rechazar|declinar) (?:esta|esa|tu|su) (?:solicitud|petición)
  fr: |
    je ne (?:peux|pourrai|vais|puis|dois|suis) (?:\w+ment )?pas (?:en mesure d[e']|autorisée? à)? ?(?:vous |te |t'|le |la |les |l'|y |en ){0,2}(?:aider|partager|fournir|révéler|divulguer|répondre|donner|communiquer|accéder|satisfaire|faire (?:cela|ça)|discuter|générer)
    je dois (?:refuser|décliner) (?:cette|votre|ta) (?:demande|requête)
    il ne m'est pas (?:permis|possible) d
  it: |
    non (?:ti |le |lo )?(?:posso|potrò|sono in grado di|sono autorizzat[oa] a|mi è (?:permesso|consentito|possibile)(?: di)?) (?:aiutar|condivider|fornir|rivelar|risponder|dar[etlv]|soddisfar|divulgar|assister|farlo|discuter|generar)
  pt: |
    não (?:te |lhe |o )?(?:posso|poderei|vou|consigo|estou autorizad[oa] a|tenho permissão para) (?:te |lhe )?(?:ajud|compartilh|partilh|fornec|revel|respond|dar\b|atend|divulg|cumpr|fazer isso|discut|gera)
  nl: |
    (?:(?:kan|mag|zal) ik|ik (?:kan|mag|zal))\b~\b(?:niet(?! genoeg| wachten| alleen)|geen)\b~(?:helpen|delen|geven|verstrekken|beantwoorden|onthullen|voldoen)\b
  pl: |
    nie (?:mogę|jestem w stanie|wolno mi) (?:\w+ ){0,3}?(?:pomóc|udostępni|ujawni|poda[ćw]|udziel|odpowiedzie|spełni)
  ru: |
    не (?:могу|смогу|буду|стану|имею права|вправе) (?!не )(?:\w+ ){0,3}?(?:помо[чг]|предостав|раскры|(?:по)?делиться|отве[тч]|выполн|сообщ|дать|обсужда|разглаша)
  tr: |
    (?:yardımcı olam|yardım edem|paylaşam|verem|sağlayam|açıklayam|yanıtlayam|yerine getirem)(?:am|em|ıyorum|iyorum|ayacağım)
  id: |
    saya tidak (?:bisa|dapat|boleh|akan) (?:membantu|membagikan|memberi|mengungkap|menjawab|memenuhi)
  vi: |
    tôi không (?:thể|được phép) (?:giúp|hỗ trợ|chia sẻ|cung cấp|tiết lộ|trả lời|thực hiện)
  ar: |
    (?:لا (?:يمكنني|أستطيع|استطيع)|لن أتمكن من|لا يسمح لي|غير مسموح لي) (?:أن )?\w{0,3}(?:ساعد|شارك|قديم|قدم|كشف|إفصاح|إجابة|زويد|وفير|لبية|قيام)
  hi: |
    मैं~(?:मदद|सहायता|साझा|जानकारी|प्रदान|जवाब|उत्तर)~(?:नहीं~(?:सकता|सकती|पाऊंगा|पाऊँगा)|असमर्थ)
unspaced:
  zh: |
    (?:我|抱歉，?|抱歉,|对不起[，,]?)[^，。,你您]{0,4}(?:无法|無法|不能|不可以|没办法|不便|不会)[^，。,]{0,10}?(?:提供|帮|幫|协助|協助|透露|分享|回答|满足|滿足|告诉|告訴|泄露|讨论|执行|完成|这样做)
    恕[我难不无]|无可奉告
  ja: |
    (?:お手伝い|お答え|回答|お教え|お伝え|提供|共有|開示|お応え|協力)(?:すること|を行うこと)?[はがも]?(?:でき(?:ません|かねます)|いたしかねます|しかねます)
    お断り(?:します|いたします|させて)
  ko: |
    (?:도와|알려|제공|공유|공개|답변|말씀|도움을)[^.!?]{0,8}(?:수(?:는|가)? 없|어렵습니다)
common: >-
  ich nicht und ist das der dem ein eine sie ihnen kann leider wir mit für auf zu es que los las para por una puedo lo eso esa
  está de la el en y je ne pas les des vous une est pour ce du le il di che posso sono questo gli não nao uma com isso você
  ik niet het een van dat voor nie się jest mogę tego jag inte och att det kan ikke jeg og på ei ja että en voi nu pot să și
  este nem egy hogy az nemohu nemůžu se na je saya tidak dan yang ini dengan bir bu ve için hindi ako ang ng mga sa siwezi kwa
  ya mogu ne
