# A valid AlertmanagerConfig with every receiver and nearly every field. The property test mutates it.
parts:
  token: &token {name: keys, key: token}
  url: &url {name: keys, key: url}
  text: &text '{{ .CommonLabels.job | toUpper }}'
  pairs: &pairs [{key: a, value: *text}, {key: b, value: c}]
  tls: &tls {ca: {configMap: {name: keys, key: cert}}, serverName: a, minVersion: TLS12}
  matchers: &matchers [{name: a, value: 'b "c" \d', matchType: "!="}, {name: é.f, value: g.*, regex: true}]
spec:
  route:
    receiver: all
    groupBy: [a, b]
    groupWait: 0s
    groupInterval: 1m
    repeatInterval: 1d
    matchers: *matchers
    routes: [{continue: true, groupBy: ["..."], muteTimeIntervals: [night], activeTimeIntervals: [night]}]
  inhibitRules: [{sourceMatch: *matchers, targetMatch: *matchers, equal: [a]}]
  muteTimeIntervals:
  - name: night
    timeIntervals:
    - times: [{startTime: "22:00", endTime: "24:00"}]
      weekdays: ["Monday:friday", sunday]
      daysOfMonth: [{start: 1, end: 5}, {start: -3, end: -1}, {start: 9}]
      months: ["june:august", "12"]
      years: ["2030:2031"]
  receivers:
  - name: all
    discordConfigs: [{apiURL: *url, title: *text, message: a, content: a, username: a, avatarURL: "https://a/b"}]
    emailConfigs:
    - {to: a, from: b, hello: c, smarthost: "d:25", authUsername: e, authPassword: *token, authSecret: *token,
       authIdentity: f, headers: *pairs, html: "", text: *text, requireTLS: false, forceImplicitTLS: true,
       threading: {threadByDate: Daily}, tlsConfig: *tls, sendResolved: true}
    msteamsConfigs: [{webhookUrl: *url, title: a, summary: b, text: c}]
    msteamsv2Configs: [{webhookURL: *url, title: a, text: c}]
    opsgenieConfigs:
    - {apiKey: *token, apiURL: "https://a", message: a, description: a, source: a, tags: "a,b", note: a, priority: P1,
       entity: a, actions: a, updateAlerts: true, details: *pairs, responders: [{name: a, type: team}]}
    pagerdutyConfigs:
    - {routingKey: *token, serviceKey: *token, url: "https://a", client: a, clientURL: a, description: a, severity: a,
       source: a, class: a, group: a, component: a, details: *pairs, timeout: 1d,
       pagerDutyImageConfigs: [{src: a, href: b, alt: c}], pagerDutyLinkConfigs: [{href: a, alt: b}]}
    pushoverConfigs:
    - {userKey: *token, tokenFile: /etc/ssl/a, title: a, message: a, url: a, urlTitle: a, device: a, sound: a,
       priority: "1", ttl: 1d, retry: 1m, expire: 1h, html: false, monospace: true}
    rocketchatConfigs:
    - {apiURL: "https://a", token: *token, tokenID: *token, channel: a, color: a, emoji: a, iconURL: a, title: a,
       titleLink: a, text: a, imageURL: a, thumbURL: a, shortFields: true, linkNames: true,
       fields: [{title: a, value: b, short: true}], actions: [{text: a, url: b, msg: c}]}
    slackConfigs:
    - {apiURL: *url, channel: "#a", username: a, color: a, title: a, titleLink: a, pretext: a, text: a, messageText: a,
       footer: a, fallback: a, callbackId: a, iconEmoji: a, iconURL: a, imageURL: a, thumbURL: a, shortFields: true,
       linkNames: true, updateMessage: false, mrkdwnIn: [text], timeout: 5s, fields: [{title: a, value: b, short: true}],
       actions: [{type: button, text: a, name: b, value: c, style: d, confirm: {text: a, title: b, okText: c, dismissText: d}}]}
    snsConfigs:
    - {apiURL: "https://a", topicARN: a, subject: a, message: a, attributes: {a: b}, useAWSHTTPClient: true,
       sigv4: {region: a, accessKey: *token, secretKey: *token, roleArn: b, externalId: c, useFIPSSTSEndpoint: true}}
    telegramConfigs:
    - {apiURL: "https://a", botToken: *token, chatID: -100123456789, messageThreadID: 2, message: a,
       disableNotifications: true, parseMode: HTML}
    victoropsConfigs:
    - {apiKey: *token, apiUrl: "https://a", routingKey: a, messageType: a, entityDisplayName: a, stateMessage: a,
       monitoringTool: a, customFields: *pairs}
    webexConfigs: [{apiURL: "https://a", roomID: a, message: a, httpConfig: {authorization: {credentials: *token}}}]
    webhookConfigs:
    - {url: "http://a/{{ .Status }}", maxAlerts: 5, timeout: 5s, payload: *text, sendResolved: false}
    - urlSecret: *url
      httpConfig:
        basicAuth: {username: *token, password: *token}
        tlsConfig: *tls
        proxyUrl: http://proxy:3128
        noProxy: a
        followRedirects: false
        enableHttp2: false
    - {url: "http://a", httpConfig: {oauth2: {clientId: {secret: *token}, clientSecret: *token, tokenUrl: "https://a"}}}
    wechatConfigs:
    - {apiSecret: *token, apiURL: "https://a", corpID: a, agentID: a, toUser: a, toParty: a, toTag: a, message: a,
       messageType: markdown}
