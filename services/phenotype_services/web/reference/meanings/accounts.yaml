# Accounts, the audit trail and the service itself.
revoke_token:
  token_id: The token's `id`.
change_user:
  name: The account's name.
read_audit_trail:
  before: Only entries older than the one with this `id`.
  user: Only entries whose user holds this text.
  action: Only entries whose action holds this text.
  subject: Only entries whose subject holds this text.
Account: &account
  name: The account's name.
  role: What it may do. Each role includes those before it.
  enabled: Whether it may sign in and use tokens.
Access: *account
NewUser:
  <<: *account
  password: Its first password, of 12 characters or more.
Users:
  users: By name.
Me:
  min_cell: Counts under this are hidden from those without the patient-level permission.
  has_password: Whether you have set a password.
  csrf_token: Send it as `X-CSRF-Token` with a browser's cookie. Null with an API token.
NewPassword:
  new: The new password, of 12 characters or more.
Tokens:
  tokens: Without their secrets.
Credential: &token
  id: The token's id, which is no secret.
  account: Whom it acts as.
  label: What it is for.
  expires_at: When it stops working.
NewToken:
  <<: *token
  days: How long it lasts.
IssuedToken:
  token: The secret. Send it as the bearer token.
AuditTrail:
  entries: The newest first.
  actions: All actions that the trail holds.
AuditEntry:
  id: The entry's number.
  at: When it was done.
  user: Who did it.
  action: What was done, such as `library.approve`.
  subject: What it was done to.
  detail: Particulars, which differ by action.
AuditDetail:
  revisions: How many revisions a cleanup removed.
  step: The decision's place in its session's log.
  to: The revision that a dataset went back to.
  version: The version's number.
Health:
  status: Always `ok`.
