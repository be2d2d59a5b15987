# A move into Junk reports spam. A move out of it reports ham, unless it is only a way to delete.
# Folders are known by their special-use flags (RFC 6154), or else by the names here.
require ["copy", "environment", "imapsieve", "regex", "special-use", "variables",
         "vnd.dovecot.imapsieve", "vnd.dovecot.pipe"];

set "junk" "(^|[./])(Junk|Spam|Junk[ -]E-?mail|Junk Mail|Bulk Mail|Courrier indésirable|Correo no deseado|Posta indesiderata|Спам|迷惑メール|垃圾邮件)([./]|$)";
set "trash" "(^|[./])(Trash|Bin|Deleted[^./]*|Papierkorb|Gelöscht[^./]*|Corbeille|Éléments supprimés|Papelera|Elementos eliminados|Cestino|Posta eliminata|Lixeira|Itens Excluídos|Prullenbak|Verwijderde items|Papperskorg|Kosz|Корзина|Удаленные|Удалённые|ゴミ箱|已删除[^./]*)([./]|$)";

if environment :matches "imap.user" "*" { set "user" "${1}"; }
if environment :matches "imap.mailbox" "*" { set "to" "${1}"; }
if environment :matches "vnd.dovecot.mailbox-from" "?*" { set "from" "${0}"; }

if anyof (specialuse_exists "${to}" "\\Trash", string :regex "${to}" "${trash}") {
  stop;
}
if anyof (specialuse_exists "${to}" "\\Junk", string :regex "${to}" "${junk}") {
  pipe :copy "filterd-report" ["spam", "${user}"];
} elsif allof (environment :is "imap.cause" "COPY",
               anyof (specialuse_exists "${from}" "\\Junk", string :regex "${from}" "${junk}")) {
  pipe :copy "filterd-report" ["ham", "${user}"];
}
